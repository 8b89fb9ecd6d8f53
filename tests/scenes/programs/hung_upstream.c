/* 200 threads sent a request to one peer, which does not answer.
 *
 * kind: hung_peer
 * says: 200 threads .* call_billing for 127.0.0.1:[0-9]+, which does not answer
 */
#include "scene.h"

static struct sockaddr_in billing;

static void *call_billing(void *argument) {
    ASK(&billing);
    return argument;
}

int main(void) {
    billing = silent_service(512);
    start_many(200, call_billing);
    ready();
}
