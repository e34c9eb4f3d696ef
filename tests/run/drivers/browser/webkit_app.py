"""A desktop app on WebKitGTK, which lets a WebDriver in as a Tauri app does."""

import ctypes
import os
from ctypes import CFUNCTYPE, c_void_p

webkit = ctypes.CDLL("libwebkit2gtk-4.1.so.0")


def call(name, *arguments):
    function = getattr(webkit, name)
    function.restype = c_void_p
    return c_void_p(function(*arguments))


def on(target, signal, handler):
    call("g_signal_connect_data", target, signal, handler, None, None, 0)


@CFUNCTYPE(c_void_p, c_void_p, c_void_p)
def give_view(session, data):
    return view.value


@CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
def introduce(context, session, data):
    call(
        "webkit_automation_session_set_application_info",
        c_void_p(session),
        call("webkit_application_info_new"),
    )
    on(c_void_p(session), b"create-web-view", give_view)


call("gtk_init", None, None)
context = call("webkit_web_context_get_default")
call("webkit_web_context_set_automation_allowed", context, 1)
on(context, b"automation-started", introduce)
view = call("g_object_new", call("webkit_web_view_get_type"), b"is-controlled-by-automation", 1, None)
window = call("gtk_window_new", 0)
call("gtk_window_set_default_size", window, 800, 600)
call("gtk_container_add", window, view)
call("gtk_widget_show_all", window)
call("webkit_web_view_load_uri", view, os.environ["ADDRESS"].encode())
call("gtk_main")
