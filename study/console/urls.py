from django.urls import include, path

from study.console import actions, downloads, views

app_name = "console"
of_a_study = [
    path("", views.overview, name="study"),
    path("progress/", views.live_progress, name="progress"),
    path("items/", views.items, name="items"),
    path("links/", views.links, name="links"),
    path("participants/", views.participants, name="participants"),
    path("comments/", views.comments, name="comments"),
    path("exclusions/", views.exclusions, name="exclusions"),
    path("files/<str:filename>", downloads.download, name="download"),
    *(path(f"{change}/", actions.change_status, {"change": change}, name=change) for change in actions.CHANGES),
    path("invite/", actions.invite, name="invite"),
    path("preview/", actions.preview, name="preview"),
    path("lab/", actions.start_lab, name="lab"),
    path("participants/<int:number>/exclude/", actions.exclude_participant, name="exclude_participant"),
    path("items/<int:pk>/exclude/", actions.exclude_item, name="exclude_item"),
    path("exclusions/<int:pk>/lift/", actions.lift, name="lift"),
]
urlpatterns = [
    path("", views.studies, name="studies"),
    path("studies/<slug:name>/", include(of_a_study)),
    path("explanations/<int:pk>/<slug:kind>.jpg", views.picture, name="picture"),
]
