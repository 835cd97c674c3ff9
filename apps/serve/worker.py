"""What each worker loads: Aegra, which answers requests and takes runs from the queue."""
# pyright: basic, reportMissingImports=false

from aegra_api.core.auth_middleware import get_auth_instance
from aegra_api.main import app as app

from .services import CannotServe

if get_auth_instance() is None:
    raise CannotServe("The auth hook in langgraph.json did not load, and Aegra would admit everybody. Restore it.")
