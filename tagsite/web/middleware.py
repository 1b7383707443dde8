from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from tagsite.api.authentication import get_request_key
from tagsite.core.http import Handler
from tagsite.web.upload_handlers import MULTIPART_OVERHEAD, LimitedUploadHandler
from tagsite.web.views.errors import render_error

# Non-multipart bodies are limited to DATA_UPLOAD_MAX_MEMORY_SIZE.
UPLOAD_PATH = "/api/v1/resources/"
SUGGESTIONS_PATH = "/api/v1/suggestions/"
IMPORT_PATH = "/admin/catalog/importjob/add/"
ADMIN_FILE_BYTES = 20 * 2**20


def limit_body_size(get_response: Handler) -> Handler:
    """Reject a request by its Content-Length, before its body is read or spooled to disk."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        limit, overhead = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, 0
        if request.content_type == "multipart/form-data":
            is_upload = request.path_info == UPLOAD_PATH
            is_import = request.path_info == IMPORT_PATH
            is_file = is_upload or is_import or _is_file_to_embed(request)
            limit = settings.MAX_UPLOAD_BYTES if is_file else ADMIN_FILE_BYTES
            overhead = MULTIPART_OVERHEAD
            # No memory handler: a stalled upload must not hold its file in memory.
            request.upload_handlers = [
                LimitedUploadHandler(request, is_stored=is_upload, is_staff_only=is_import)
            ]
        length = request.META.get("CONTENT_LENGTH") or ""
        if length.isdecimal() and int(length) > limit + overhead:
            message = _("That is too large: the limit is %s.") % filesizeformat(limit)
            return render_error(request, 413, "too_large", message)
        return get_response(request)

    return middleware


def _is_file_to_embed(request: HttpRequest) -> bool:
    """The view reads such a body only after it has found the key to be a valid secret key."""
    return request.path_info == SUGGESTIONS_PATH and get_request_key(request) is not None
