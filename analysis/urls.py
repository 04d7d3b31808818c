from django.urls import path

from analysis import views

app_name = "analysis"
urlpatterns = [path("studies/<slug:name>/report/<str:filename>", views.report_file, name="file")]
