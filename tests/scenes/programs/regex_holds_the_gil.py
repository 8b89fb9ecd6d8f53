# A regular expression backtracks with the GIL held, and 20 threads cannot run.
#
# kind: convoy
# says: 2[01] threads .* the GIL.* "validator".* check_address.* of a CPU
import os
import re
import threading
import time


def serve():
    while True:
        time.sleep(0.05)


def check_address():
    pattern = re.compile(r"(a+)+$")
    time.sleep(0.1)
    pattern.match("a" * 60 + "!")


if os.fork() == 0:
    time.sleep(0.8)
    print("ready", flush=True)
    os._exit(0)
for _ in range(20):
    threading.Thread(target=serve).start()
threading.Thread(target=check_address, name="validator").start()
