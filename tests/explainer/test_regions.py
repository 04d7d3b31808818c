import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from explainer import UserError
from explainer.diagnostics import leftover, overlap, pieces, rank_biased_overlap
from explainer.divergence import divergence
from explainer.regions import find_regions
from explainer.regions.base import Regions
from tests.support.toy import ToyModel, scene


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(16, 90), st.integers(16, 90), st.integers(1, 8), st.integers(2, 8))
def test_a_grid_cuts_any_photo_into_even_cells(width, height, rows, columns):
    masks = find_regions(Image.new("RGB", (width, height)), "superpixel", rows=rows, columns=columns).masks
    assert masks.shape == (rows * columns, height, width)
    assert (masks.sum(axis=0) == 1).all()
    assert np.ptp(masks.any(axis=1).sum(axis=1)) <= 1
    assert np.ptp(masks.any(axis=2).sum(axis=1)) <= 1


@pytest.mark.parametrize("photo", [scene(), Image.new("RGB", (40, 30))], ids=["scene", "blank"])
@pytest.mark.parametrize(("method", "options"), [("dff", {}), ("dff", {"literal": True}), ("slic", {})])
def test_regions_cover_the_photo_and_none_is_empty(photo, method, options):
    masks = find_regions(photo, method, model=ToyModel(), **options).masks
    assert masks.any(axis=0).all()
    assert masks.any(axis=(1, 2)).all()
    assert len(masks) <= 12


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6))
def test_disjoint_regions_partition_the_photo_and_never_grow(seed):
    rng = np.random.default_rng(seed)
    regions = Regions.covering((rng.integers(1, 256, (4, 9, 9)) * (rng.random((4, 9, 9)) < 0.4)).astype(np.uint8))
    disjoint = regions.disjoint()
    assert (disjoint.masks.sum(axis=0) == 1).all()
    assert (disjoint.shading.max(axis=0) == regions.shading.max(axis=0)).all()


def test_overlap_leftover_and_pieces_of_known_regions():
    regions = Regions.covering(np.array([[[1, 1, 0, 1, 0]], [[0, 1, 0, 0, 0]], [[0, 0, 0, 0, 0]]], dtype=np.uint8))
    assert regions.names == ["1", "2", "leftover"]
    assert (overlap(regions), leftover(regions), pieces(regions)) == (0.2, 0.4, 1.5)


def test_rank_biased_overlap():
    assert rank_biased_overlap(range(11), range(11)) == pytest.approx(1)
    assert rank_biased_overlap([0, 1, 2], [3, 4, 5]) == 0
    # Swapping the top two loses the first depth, whose weight is 1 - p.
    assert rank_biased_overlap([0, 1, 2, 3], [1, 0, 2, 3], persistence=0.9) == pytest.approx(0.9)


@pytest.mark.parametrize(("other", "expected"), [([2, -5], 0), ([-1, 1], 1), ([3, 1], 0.25), ([0, 0], None)])
def test_divergence_is_the_share_of_opposite_attributions(other, expected):
    assert divergence({"map": [1, -1]}, {"map": other}) == expected


LABELS = np.repeat(np.array([[0, 0, 7, 7], [0, 0, 7, 7], [3, 3, 3, 3]], dtype=np.uint8), 2, axis=0).repeat(2, axis=1)
MASKS = np.array([0, 3, 7])[:, None, None] == LABELS


def save_folder_of_masks(path):
    path.mkdir()
    for index, mask in enumerate(MASKS):
        Image.fromarray(mask).convert("L").save(path / f"{index}.png")
    (path / "metadata.csv").write_text("as SAM leaves it")


@pytest.mark.parametrize(
    "save",
    [
        lambda path: Image.fromarray(LABELS).save(f"{path}.png"),
        lambda path: Image.fromarray(LABELS.astype(np.uint16) * 300).save(f"{path}.png"),
        lambda path: Image.fromarray(np.dstack([LABELS * 30, LABELS * 0, LABELS])).save(f"{path}.png"),
        lambda path: np.save(path, LABELS[None].astype(float)),
        lambda path: np.save(path, MASKS[:, None]),
        lambda path: np.savez(path, masks=MASKS, scores=[1, 1, 1]),
        save_folder_of_masks,
    ],
)
def test_label_maps_and_masks_as_other_programs_save_them_give_the_same_regions(tmp_path, save):
    scene().save(tmp_path / "my photo.jpg")
    save(tmp_path / "my photo")
    masks = find_regions(tmp_path / "my photo.jpg", "segments", files=str(tmp_path)).masks
    assert (masks == MASKS.repeat(20, axis=1).repeat(20, axis=2)).all()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (LABELS.T, "not the shape of the upright photo"),
        (MASKS.transpose(1, 2, 0), "the axes must be"),
        (LABELS[:, 1:7], 'set square = "squeezed"'),
        (LABELS / 10, "threshold scores"),
        (np.arange(48).reshape(6, 8), "48 regions and max_regions is 12"),
        (np.array([{}], dtype=object), "cannot be read"),
    ],
)
def test_a_mask_file_that_does_not_fit_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "labels.npy", array)
    with pytest.raises(UserError, match=f"labels.npy: .*{cause}"):
        find_regions(scene(), "segments", files=str(tmp_path / "labels.npy"))


def test_a_square_label_map_covers_the_centre_or_the_whole_photo_as_told(tmp_path):
    np.save(tmp_path / "labels.npy", LABELS[:, 1:7])
    cropped, squeezed = (
        find_regions(scene(), "segments", files=str(tmp_path / "labels.npy"), square=square).masks
        for square in ("cropped", "squeezed")
    )
    assert (cropped[:3, :, 20:140] == MASKS.repeat(20, axis=1).repeat(20, axis=2)[..., 20:140]).all()
    assert np.flatnonzero(~cropped[3].any(axis=0)).tolist() == list(range(20, 140))
    assert squeezed.sum(axis=(1, 2)).tolist() == [80 * 80, 160 * 40, 80 * 80]


@pytest.mark.parametrize("unit", [1, [160, 120, 160, 120]], ids=["pixels", "shares"])
def test_boxes_with_like_features_form_one_region(tmp_path, unit):
    boxes = np.array([[0, 0, 40, 40], [120, 0, 160, 40], [0, 80, 160, 120]])
    np.savez(tmp_path / "rcnn.npz", boxes=boxes / unit, features=[[5, 0, 1], [5, 0, 1], [0, 4, 0]])
    regions = find_regions(scene(), "boxes", concepts=2, files=str(tmp_path / "rcnn.npz"))
    assert sorted(regions.masks.sum(axis=(1, 2))) == [2 * 40 * 40, 160 * 40, 160 * 120 - 9600]


def test_a_segmentation_models_classes_become_the_regions(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_sizes": [8] * 4, "depths": [1] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8}
    model = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(**sizes, num_labels=5)).eval()
    processor = transformers.SegformerImageProcessorPil(size={"height": 64, "width": 64}, resample=3)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    output = model(**processor(scene(), return_tensors="pt"))
    classes = processor.post_process_semantic_segmentation(output, [(120, 160)])[0].numpy()

    masks = find_regions(scene(), "segments", segmenter=str(tmp_path)).masks
    assert len(masks) > 1
    assert (np.unique(classes)[masks.argmax(axis=0)] == classes).all()
