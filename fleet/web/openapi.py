"""What the OpenAPI document says beyond the routes' own schemas: errors, keys and plain text."""

from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema

from fleet import error_codes

PROBLEM_JSON = "application/problem+json"
LONGEST_KEY = 255
SHOWN_ONCE_NOTE = "Shown once: null in the reply to a repeated `Idempotency-Key`"

# For a route's `openapi_extra`
TEXT = {"schema": {"type": "string"}}
TEXT_RESPONSE = {"responses": {200: {"content": {"text/plain": TEXT}}}}
MARKDOWN_BODY = {"requestBody": {"required": True, "content": {"text/markdown": TEXT}}}

IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "required": False,
    "schema": {"type": "string", "maxLength": LONGEST_KEY},
    "description": "For a day, a repeat under this key gets the first reply and does not act.",
}
REFUSAL = {
    "description": "A refusal or a failure",
    "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}
PROBLEM = {
    "title": "Problem",
    "description": "Some codes add fields, such as a refused snapshot's `causes` and `draft`.",
    "type": "object",
    "required": ["title", "status", "code", "detail"],
    "properties": {
        "title": {"type": "string"},
        "status": {"type": "integer"},
        "code": {"$ref": "#/components/schemas/ErrorCode"},
        "detail": {"type": "string", "description": "What went wrong here, and what to do next"},
    },
}


class DocumentedAPI(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        document = super().get_openapi_schema(**options)
        codes = [
            {"const": each.code, "description": each.meaning, "x-statuses": list(each.statuses)}
            for each in error_codes.catalogue()
        ]
        error_code = {"title": "ErrorCode", "type": "string", "oneOf": codes}
        document["components"]["schemas"] |= {"Problem": PROBLEM, "ErrorCode": error_code}
        for operations in document["paths"].values():
            for method, operation in operations.items():
                operation["responses"] |= {"4XX": REFUSAL, "5XX": REFUSAL}
                if method == "post":
                    operation["parameters"].append(IDEMPOTENCY_KEY)
        return document
