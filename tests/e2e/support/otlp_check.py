"""Checks OTLP/JSON on standard input against OpenTelemetry's own packages, in a Python that has them.

Prints what the official propagator makes of each argument as a traceparent.
"""

import base64
import importlib
import json
import pkgutil
import re
import sys

from google.protobuf import json_format  # type: ignore[import-untyped]
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.semconv._incubating import attributes
from opentelemetry.semconv.schemas import Schemas
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}
CONVENTIONS = {
    name: value
    for module in pkgutil.iter_modules(attributes.__path__, f"{attributes.__name__}.")
    for name, value in vars(importlib.import_module(module.name)).items()
}


def check_attributes(pairs):
    assert len({pair["key"] for pair in pairs}) == len(pairs)
    for pair in (pair for pair in pairs if not pair["key"].startswith("buildprof.")):
        words = pair["key"].replace(".", "_")
        assert CONVENTIONS[words.upper()] == pair["key"]
        choices = CONVENTIONS.get(words.title().replace("_", "") + "Values")
        if choices and pair["key"] != "error.type":
            choices(pair["value"]["stringValue"])


def to_protobuf_json(members):
    """OTLP has ids in hexadecimal, where protobuf's own JSON has Base64."""
    for name in members.keys() & ID_DIGITS:
        assert re.fullmatch(f"[0-9a-f]{{{ID_DIGITS[name]}}}", members[name])
        assert int(members[name], 16)
        members[name] = base64.b64encode(bytes.fromhex(members[name])).decode()
    check_attributes(members.get("attributes", []))
    if "schemaUrl" in members:
        Schemas(members["schemaUrl"])
    return members


for line in sys.stdin:
    given = json.loads(line, object_hook=to_protobuf_json)
    request = json_format.ParseDict(given, ExportTraceServiceRequest())
    # The parser is lenient, but the printer has camel case, 64-bit strings and integer enums.
    assert json_format.MessageToDict(request, use_integers_for_enums=True) == given

for text in sys.argv[1:]:
    carried = TraceContextTextMapPropagator().extract({"traceparent": text})
    parent = trace.get_current_span(carried).get_span_context()
    print(f"{parent.trace_id:032x} {parent.span_id:016x}" if parent.is_valid else "invalid")
