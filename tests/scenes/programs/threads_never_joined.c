/* 300 threads have exited and were never joined or detached, so their stacks stay mapped.
 *
 * kind: leak
 * says: 300 threads have exited and were never joined.* [MG]iB.* handle_request
 */
#include "scene.h"

static void *handle_request(void *argument) { return argument; }

int main(void) {
    for (int i = 0; i < 300; i++) START(handle_request, 0);
    ready();
}
