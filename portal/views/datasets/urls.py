from django.urls import path

from portal.views.datasets import pages

app_name = "datasets"
urlpatterns = [
    path("admin/datasets/", pages.list_datasets, name="list"),
    path("admin/datasets/<int:pk>/", pages.show_dataset, name="detail"),
    path("admin/datasets/<int:pk>/rename/", pages.rename_dataset, name="rename"),
    path("admin/datasets/<int:pk>/retry/", pages.retry_import, name="retry"),
    path("admin/datasets/<int:pk>/remove/", pages.delete_dataset, name="remove"),
]
