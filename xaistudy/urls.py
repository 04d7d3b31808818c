from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path
from django.views.generic import TemplateView

from study.console.login import ThrottledLoginForm
from study.console.tables import tables
from xaistudy.health import health

urlpatterns = [
    path("", include("study.participant.urls")),
    path("", login_not_required(TemplateView.as_view(template_name="home.html"))),
    path("health/", health),
    path(
        "console/login/",
        LoginView.as_view(template_name="console/login.html", form_class=ThrottledLoginForm),
        name="login",
    ),
    path("console/logout/", LogoutView.as_view(), name="logout"),
    path("console/tables/", tables.urls),
    path("console/", include("study.console.urls")),
    path("console/", include("analysis.urls")),
]
