"""Every way in which a study differs from that of Cafagna et al. (2023), as clauses of one sentence."""

import tomllib
from collections import defaultdict
from typing import Any

from analysis.evidence import Evidence, Fieldwork
from analysis.notation import count, listed
from analysis.results import Results
from analysis.table import HALF_STEP
from explainer.recipe import Recipe, short_name
from explainer.shapley.options import stopping_tolerance
from study.study_file import template

PARTICIPANTS, ITEMS, REGIONS = 14, 40, ["dff", "superpixel"]
_SAID_ELSEWHERE = {"preset", "regions", "model", "encoder", "estimator", "budget", "tolerance", "full_colour"}
_CHANGES_NO_PICTURE = {"curves", "remote_code", "seed"}
_SETTINGS = {
    "literal": "the activations were normalised and smoothed before DFF, and thresholded relative to each peak",
    "concepts": "there were {ours} regions besides the leftover, not {theirs}",
    "rows": "the grid had {ours} rows, not {theirs}",
    "columns": "the grid had {ours} columns, not {theirs}",
    "backbone": "the regions came from the features of {ours}, not from the model's own",
    "disjoint": "the regions were made disjoint",
    "fill": "hidden regions were filled by the method “{ours}”, not with black",
    "shading": "each region was shaded evenly, not by intensity",
    "scale": "all explanations shared one colour scale",
    "words": "each word of the answer had its own map",
    "control": "the values were shuffled among the regions, as a control",
}
_ESTIMATORS = {
    "adaptive": "estimated from adaptively chosen coalitions with a Gaussian-process surrogate",
    "exact": "computed exactly",
    "priority": "estimated by priority sampling",
    "monte_carlo": "estimated by Monte Carlo sampling",
}


def describe_departures(evidence: Evidence, results: Results) -> str:
    """Return the paragraph that only a replication of the paper needs."""
    unknown = (
        "The paper's participants were AI researchers, and its items were drawn from the HL data set."
        if evidence.fieldwork
        else "A table of ratings does not show how the materials and the procedure differed."
    )
    clauses = "; ".join(departures(evidence, results))
    mark = f"{results.mark} ratings. " if results.mark else ""
    return f"{mark}The study departs from Cafagna et al. (2023) as follows: {clauses}. {unknown}"


def departures(evidence: Evidence, results: Results) -> list[str]:
    paper, scale, found = tomllib.loads(template()), results.scale, []
    if results.participants != PARTICIPANTS:
        found.append(f"the results rest on {count(results.participants, 'participant')}, not {PARTICIPANTS}")
    if results.items != ITEMS:
        found.append(f"the results cover {count(results.items, 'item')}, not {ITEMS}")
    if set(evidence.criteria) != set(paper["criteria"]):
        found.append(f"the criteria were {listed(evidence.criteria)}, not {listed(paper['criteria'])}")
    if (scale.low, scale.high, scale.best) != (1, 5, "low"):
        ends = f"{scale.best_score}{'' if scale.assumed else ' (best)'} to {scale.worst_score}"
        found.append(f"the scale ran from {ends}, not from 1 (best) to 5")
    if scale.step == HALF_STEP:
        found.append("the scale had half points")
    if fieldwork := evidence.fieldwork:
        found += [*_procedure(fieldwork, paper), *_people(fieldwork), *_explanations(fieldwork)]
        if (evidence.ratings.groupby("item")["answer"].nunique() > 1).any():
            found.append("the conditions explained different answers to an item, so they compare models as well")
    elif sorted(map(str.lower, results.conditions)) != REGIONS:
        found.append(f"the conditions were {listed(results.conditions)}, not DFF and superpixels")
    if evidence.fieldwork and any(each.subsets["divergent"] for each in results.criteria.values()):
        found.append("divergent explanations were found by a rule, not by inspection")
    return [
        *found,
        "the tests, the ordinal model, the intervals and any Spearman or faithfulness correlations are additions",
    ]


def estimator(recipe: Recipe) -> str:
    budget = f" with at most {recipe.budget:,} evaluations" if recipe.budget else ""
    tolerance = stopping_tolerance(recipe.estimator, recipe.budget, recipe.tolerance)
    return _ESTIMATORS[recipe.estimator] + budget + (f" to an estimated error of {tolerance:.0%}" if tolerance else "")


def _procedure(fieldwork: Fieldwork, paper: dict[str, Any]) -> list[str]:
    protocol, practice = fieldwork.protocol, fieldwork.practice_items
    trials, labels = protocol.trials, paper["scale"]["labels"]
    reworded = [name for name, text in protocol.criteria.items() if paper["criteria"].get(name, text) != text]
    clauses = {
        f"the wording of {listed(reworded or [''])} differed": reworded,
        "the scale's labels differed": protocol.scale.labels != labels,
        "the pages and instructions were not the paper's form": True,
        f"the language was {protocol.language}, not English": protocol.language.lower().split("-")[0] != "en",
        f"each participant was given {trials.items_per_participant} of the items, not all": fieldwork.gives_subsets,
        f"the trials began with {count(practice, 'practice item')}": practice,
        "there was a comprehension check": protocol.comprehension,
        f"the trials included {count(trials.attention_checks, 'attention check')}": trials.attention_checks,
        "participants also judged whether each answer was correct": trials.ask_correctness,
        "each trial had a comment box": trials.ask_comment,
        "the demographic questions differed": set(protocol.demographics) != set(paper["demographics"]),
    }
    return [clause for clause, applies in clauses.items() if applies]


def _people(fieldwork: Fieldwork) -> list[str]:
    public = fieldwork.sources.keys() & {"open", "prolific"}
    clauses = {
        "participants enrolled through a shared link, not by invitation": public,
        "participants or items were left out": fieldwork.left_out,
        "the ratings of participants who did not finish were kept": fieldwork.flow.unfinished,
    }
    return [clause for clause, applies in clauses.items() if applies]


def _explanations(fieldwork: Fieldwork) -> list[str]:
    recipes, conditions_of = fieldwork.recipes, defaultdict(list)
    for name, recipe in recipes.items():
        for clause in _recipe(recipe) if isinstance(recipe, Recipe) else ["the explanations were made elsewhere"]:
            conditions_of[clause].append(name)
    clauses_of = defaultdict(list)
    for clause, names in conditions_of.items():
        clauses_of["" if len(names) == len(recipes) else listed(names)].append(clause)
    found = clauses_of.pop("", []) + [f"for {names}, {', and '.join(each)}" for names, each in clauses_of.items()]
    if sorted(each.regions if isinstance(each, Recipe) else "" for each in recipes.values()) != REGIONS:
        found.insert(0, f"the conditions were {listed(recipes)}, not one each of DFF and superpixels")
    return found


def _recipe(recipe: Recipe) -> list[str]:
    paper = Recipe.parse({"preset": "paper", "regions": recipe.regions})
    found = [
        f"the model was {short_name(recipe.model)}, not OFA-large",
        "the empty coalition hid every region, where the authors' code shows the whole photo",
    ]
    if recipe.regions not in REGIONS:
        found.append(f"the regions came from the method “{recipe.regions}”")
    if recipe.encoder != paper.encoder:
        found.append(f"answers were compared with the encoder {short_name(recipe.encoder)}")
    if recipe.sampling[1:] != paper.sampling[1:]:
        found.append(
            f"Shapley values were {estimator(recipe)}, not by priority sampling of {paper.budget:,} coalitions"
        )
    # Going through all settings means that one added later is named too.
    for name, ours in recipe.model_dump(exclude=_SAID_ELSEWHERE | _CHANGES_NO_PICTURE).items():
        if ours != (theirs := getattr(paper, name)):
            wording = _SETTINGS.get(name, f"the setting {name} was {{ours}}")
            found.append(wording.format(ours=short_name(ours), theirs=theirs))
    return found
