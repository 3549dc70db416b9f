from django.urls import path

from predictions import views

app_name = "predictions"
urlpatterns = [
    path("", views.models, name="models"),
    path("retrain/", views.retrain, name="retrain"),
    path("target/", views.set_target, name="target"),
    path("<int:pk>/roll-back/", views.roll_back, name="roll_back"),
    path("<int:pk>/overrule/", views.overrule, name="overrule"),
]
