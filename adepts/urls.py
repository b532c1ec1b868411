from django.urls import path

from adepts import views

urlpatterns = [
    path("workpads/", views.workpad_list, name="workpads"),
    path("workpads/<int:pk>/", views.roster, name="roster"),
    path("workpads/<int:pk>/health/", views.health, name="workpad-health"),
    path("workpads/<int:pk>/document/", views.document, name="workpad-document"),
    path("workpads/<int:pk>/write/", views.write, name="workpad-write"),
    path("workpads/<int:pk>/remove/", views.remove, name="workpad-remove"),
    path("workpads/<int:pk>/domains/<str:slug>/", views.domain, name="domain"),
    path("workpads/<int:pk>/domains/<str:slug>/brief/", views.brief, name="domain-brief"),
    path(
        "workpads/<int:pk>/domains/<str:slug>/migration/", views.migration, name="domain-migration"
    ),
]
