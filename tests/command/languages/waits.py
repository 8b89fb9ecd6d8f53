"""Threads that wait in each of Python's ways. Writes what Python itself knows of them to the file
"truth", in the form that agree.py reads, and says "ready"."""
import concurrent.futures
import os
import queue
import select
import sys
import threading
import time

expected = {}
plain, reentrant, taken_by_call = threading.Lock(), threading.RLock(), threading.Lock()
never = threading.Event()


def start(name, target, kind="", what="", owner=""):
    expected[name] = (kind, what, owner)
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def hold(lock, held):
    for _ in range(1):
        with lock:
            held.release()
            time.sleep(3600)


def start_holder(name, lock):
    held = threading.Semaphore(0)
    thread = start(name, lambda: hold(lock, held))
    held.acquire()
    return thread


def want_plain():
    with plain:
        pass


def want_reentrant():
    reentrant.acquire(timeout=3600)


def want_taken_by_call():
    taken_by_call.acquire()


class Ledger:
    def __init__(self):
        self.lock = threading.Lock()
        self.changed = threading.Condition(threading.Lock())

    def post(self):
        with self.lock:
            pass

    def await_change(self):
        with self.changed:
            self.changed.wait_for(lambda: False)


def numbers():
    yield 1
    time.sleep(3600)


def through_c_and_a_generator():
    sorted([1], key=lambda _: sum(
        numbers()))


class Slow:
    def __init__(self):
        self.größe(40)

    def größe(self, depth):
        if depth:
            self.größe(depth - 1)
        never.wait()


def start_imports():
    with open("stuck.py", "w") as module:
        module.write("import time\ntime.sleep(3600)\n")
    sys.path.insert(0, ".")
    start("imports", lambda: __import__("stuck"))
    while "stuck" not in sys.modules:
        time.sleep(0.01)
    start("imports too", lambda: __import__("stuck"), "lock", "import lock", "imports")


def start_writers():
    unread, pipe = os.pipe()
    log = open(pipe, "wb")
    start("writes", lambda: log.write(bytes(1 << 22)))
    select.select([unread], [], [])
    start("writes too", lambda: log.write(b"x"), "lock", "lock of a buffered file", "writes")


def write_truth():
    frames = sys._current_frames()
    with open("truth.new", "w", encoding="utf-8") as truth:
        for thread in threading.enumerate():
            if thread.name not in expected:
                continue
            frame, stack = frames[thread.ident], []
            while frame:
                code = frame.f_code
                stack.append(f"{getattr(code, 'co_qualname', code.co_name)} "
                             f"({os.path.basename(code.co_filename)}:{frame.f_lineno})")
                frame = frame.f_back
            print(thread.name, *expected[thread.name], *stack, sep="\t", file=truth)
    os.rename("truth.new", "truth")


def follow_threads():
    """Writes the truth again whenever a thread has moved."""
    before = None
    while True:
        time.sleep(0.2)
        now = {ident: (frame.f_code, frame.f_lasti) for ident, frame in
               sys._current_frames().items() if ident != threading.get_ident()}
        if now != before:
            write_truth()
        if not before:
            print("ready", flush=True)
        before = now


def main():
    ledger, full = Ledger(), queue.Queue(1)
    full.put(0)
    taken_by_call.acquire()
    holder = start_holder("holds plain", plain)
    start_holder("holds reentrant", reentrant)
    start_holder("holds ledger", ledger.lock)
    start("wants plain", want_plain, "lock", "threading.Lock plain", "holds plain")
    start("wants reentrant", want_reentrant, "lock", "threading.RLock reentrant", "holds reentrant")
    start("wants ledger", ledger.post, "lock", "threading.Lock Ledger.lock", "holds ledger")
    start("wants unowned", want_taken_by_call, "lock", "threading.Lock taken_by_call")
    start("condition", ledger.await_change, "condition", "threading.Condition Ledger.changed")
    start("joins", holder.join, "join", "thread", "holds plain")
    start("permit", threading.Semaphore(0).acquire, "permit", "threading.Semaphore")
    start("barrier", threading.Barrier(2).wait, "result", "threading.Barrier")
    start("gets", queue.Queue().get, "condition", "queue.Queue")
    start("gets simply", queue.SimpleQueue().get, "condition", "queue.SimpleQueue")
    start("puts", lambda: full.put(1), "permit", "full queue.Queue")
    start("a name that is longer than the kernel's: é, 線, 🧵", through_c_and_a_generator)
    start("recurses", Slow, "condition", "threading.Event never")
    idle = concurrent.futures.ThreadPoolExecutor(1, "idle")
    idle.submit(int).result()
    expected["idle_0"] = ("work", "ThreadPoolExecutor", "")
    future = concurrent.futures.ThreadPoolExecutor(1, "busy").submit(time.sleep, 3600)
    expected["busy_0"] = ("", "", "")
    start("future", future.result, "result", "Future", "busy_0")
    start_imports()
    start_writers()
    follow_threads()


main()
