# 150 clients are never closed, and each has a thread that wakes twice a second.
#
# kind: leak
# says: threads sleep in evict_idle_connections
import threading
import time


def evict_idle_connections():
    while True:
        time.sleep(0.5)


for client in range(150):
    threading.Thread(target=evict_idle_connections).start()
    time.sleep(0.01)
print("ready", flush=True)
