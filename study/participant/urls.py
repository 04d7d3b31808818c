from django.urls import path

from study.participant import entrances, views

app_name = "participant"
urlpatterns = [
    path("p/<slug:token>/", views.page, name="page"),
    path("p/<slug:token>/withdraw/", views.withdraw, name="withdraw"),
    path("p/<slug:token>/<int:position>/<slug:kind>.jpg", views.picture, name="picture"),
    path("join/<slug:token>/", entrances.open_link, name="open_link"),
    path("join/<slug:token>/prolific/", entrances.prolific, name="prolific"),
    path("lab/", entrances.lab, name="lab"),
    path("lab/<slug:lab_session_id>/start/", entrances.lab_start, name="lab_start"),
    path("lab/<slug:lab_session_id>/", views.page, name="lab_page"),
    path("lab/<slug:lab_session_id>/withdraw/", views.withdraw),
    path("lab/<slug:lab_session_id>/<int:position>/<slug:kind>.jpg", views.picture),
]
