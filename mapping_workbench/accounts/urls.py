from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from mapping_workbench.accounts.gate import public

app_name = "accounts"
urlpatterns = [
    path("sign-in/", public(LoginView.as_view(template_name="accounts/sign_in.html")), name="sign_in"),
    path("sign-out/", public(LogoutView.as_view()), name="sign_out"),
]
