from django.urls import path

from review.views import audit, samples, upgrades

app_name = "qa"
urlpatterns = [
    path("", audit.overview, name="overview"),
    path("audit/", audit.queue, name="audit"),
    path("audit/start/", audit.start, name="start_audit"),
    path("inconsistencies/", audit.inconsistencies, name="inconsistencies"),
    path("samples/", samples.sample_list, name="samples"),
    path("samples/draw/", samples.draw, name="draw"),
    path("samples/<int:pk>/", samples.sample_detail, name="sample"),
    path("samples/<int:pk>/hand-over/", samples.hand_over, name="hand_over"),
    path("samples/<int:pk>/cancel/", samples.cancel, name="cancel_sample"),
    path("samples/<int:pk>/rows/<int:number>/", samples.item_detail, name="item"),
    path("samples/<int:pk>/rows/<int:number>/judge/", samples.judge, name="judge"),
    path("upgrades/<int:pk>/", upgrades.preview, name="upgrade"),
    path("upgrades/<int:pk>/switch/", upgrades.switch, name="switch"),
]
