from django.urls import path

from review.home.views import home

urlpatterns = [path("", home, name="home")]
