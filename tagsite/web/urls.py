from django.urls import path

from tagsite.web.views import account, bulk_actions, files, gallery, resources, tag_cloud, tokens

urlpatterns = [
    path("", gallery.list_recent_resources, name="home"),
    path("mine/", gallery.list_own_resources, name="mine"),
    path("mine/bulk/", bulk_actions.apply_bulk_action, name="mine-bulk"),
    path("search/", gallery.search_resources, name="search"),
    path("tags/", tag_cloud.show_tag_cloud, name="tags"),
    path("tags/<int:pk>/", gallery.show_tag, name="tag"),
    path("upload/", resources.show_upload_page, name="upload"),
    path("resources/<int:pk>/", resources.show_resource, name="resource"),
    path("resources/<int:pk>/edit/", resources.show_edit_page, name="edit"),
    path("resources/<int:pk>/delete/", resources.delete_resource, name="delete"),
    path("resources/<int:pk>/file/", files.serve_file, name="file"),
    path("resources/<int:pk>/thumbnail/", files.serve_thumbnail, name="thumbnail"),
    path(
        "resources/<int:pk>/thumbnail/large/", files.serve_large_thumbnail, name="large-thumbnail"
    ),
    path("resources/<int:pk>/preview/", files.serve_preview, name="preview"),
    path("download/", files.download_resources, name="download"),
    path("account/", account.show_account, name="account"),
    path("account/data/", account.download_account_data, name="account-data"),
    path("account/delete/", account.delete_account, name="account-delete"),
    path("account/muted-tags/<int:pk>/undo/", account.unmute_tag, name="unmute-tag"),
    path("account/tokens/", tokens.create_token, name="token-create"),
    path("account/tokens/<int:pk>/revoke/", tokens.revoke_token, name="token-revoke"),
]
