"""A WSGI application whose pages share a lock, which /reload takes and then sleeps with."""
import threading
import time

catalogue_lock = threading.Lock()


def reload_catalogue():
    with catalogue_lock:
        time.sleep(600)


def read_catalogue():
    with catalogue_lock:
        return b"welcome"


def application(environment, respond):
    if environment["PATH_INFO"] == "/reload":
        reload_catalogue()
    respond("200 OK", [])
    return [read_catalogue()]
