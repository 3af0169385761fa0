// A connection to NATS, which mends itself. JetStream is asked in its own JSON, whose errors have numbers:
// the client library tells a conflict only by its text, and reads keys from replicas that may lag.
#pragma once

#include <jansson.h>

#include "kernels/base/bytes.h"
#include "kernels/memory/pool.h"
#include "server/settings/settings.h"

// JetStream's numbers for the errors that we expect.
enum {
    JETSTREAM_NO_MESSAGE = 10037,
    JETSTREAM_NO_SEQUENCE = 10043,
    JETSTREAM_DELETE_FAILED = 10057,
    JETSTREAM_NO_STREAM = 10059,
    JETSTREAM_WRONG_SEQUENCE = 10071,
    JETSTREAM_NOT_CLUSTERED = 10074,
    // NATS 2.11 also refuses the loser of a race with these. An answer gives them as
    // JETSTREAM_WRONG_SEQUENCE.
    JETSTREAM_DUPLICATE_IN_FLIGHT = 10158,
    JETSTREAM_SEQUENCE_IN_FLIGHT = 10164,
};

// A subject, a stream's name, or the like.
typedef struct FleetText {
    char text[128];
} FleetText;

FleetText fleet_text(const char *format, ...) PRINTF_LIKE(1);

typedef struct Bus Bus;

// Called on a thread of the library's, with each message on the subject that the bus listens to.
typedef void BusListener(void *context, Bytes message);

Bus *bus_open(const Settings *settings, const char *subject, BusListener *listener, void *context,
              Error *error);
void bus_close(Bus *bus);

// It differs after each reconnection.
uint64_t bus_connection(Bus *bus);

// At most once, and with no answer.
void bus_tell(Bus *bus, const char *subject, const char *text);

typedef struct BusAnswer {
    json_t *body;
    int refusal; // JetStream's number for the error, or 0
} BusAnswer;

// No answer is ERROR_NOT_READY; so is a refusal, which also sets `answer->refusal`.
bool bus_ask(Bus *bus, const char *subject, const char *text, Pool *pool, BusAnswer *answer, Error *error);

// The same for a write that a stream takes only if the subject's last message has the number `expected`; 0
// for none. `round` starts at 0, and goes up when the write keeps being refused though no other has landed.
bool bus_replace(Bus *bus, const char *subject, const char *text, int64_t expected, int round, Pool *pool,
                 BusAnswer *answer, Error *error);

// As bus_ask, for "$JS.API.<verb>.<name>", with the reference to `question`, which may be NULL.
bool bus_call(Bus *bus, const char *verb, const char *name, json_t *question, Pool *pool, BusAnswer *answer,
              Error *error);

typedef struct Delivery {
    json_t *body;      // NULL if there is none, or it is no JSON
    char receipt[256]; // the subject that takes its acknowledgements; empty if there is none
} Delivery;

// The next message of "<stream>.<consumer>", if one is ready.
bool bus_pull(Bus *bus, const char *consumer, Pool *pool, Delivery *delivery, Error *error);
