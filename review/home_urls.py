from django.urls import path
from django.views.generic import TemplateView

from mapping_workbench.accounts.gate import allow
from mapping_workbench.accounts.models import Role

urlpatterns = [path("", allow(Role.VIEWER)(TemplateView.as_view(template_name="base.html")), name="home")]
