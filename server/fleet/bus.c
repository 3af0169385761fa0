#include "server/fleet/bus.h"

#include <inttypes.h>
#include <nats/nats.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdlib.h>

#include "protocol/text/json.h"

enum { ANSWER_MS = 2000, RECONNECT_MS = 250, PING_MS = 2000, MOST_SERVERS = 16, SUBJECT_SIZE = 256 };

struct Bus {
    natsConnection *connection;
    natsSubscription *subscription;
    BusListener *listener;
    void *context;
    sem_t silenced;
};

FleetText fleet_text(const char *format, ...) {
    FleetText text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    return text;
}

static bool check(natsStatus status, Error *error) {
    return status == NATS_OK ||
           FAIL(error, ERROR_NOT_READY, "NATS is out of reach: %s", natsStatus_GetText(status));
}

static Bytes bytes_of_message(const natsMsg *message) {
    return bytes_of(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message));
}

static void hear(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                 void *context) {
    (void)connection, (void)subscription;
    const Bus *bus = context;
    bus->listener(bus->context, bytes_of_message(message));
    natsMsg_Destroy(message);
}

static void note_silence(void *bus) {
    sem_post(&((Bus *)bus)->silenced);
}

// With a handler, the first connection is made in the background too.
static void note_connection(natsConnection *connection, void *context) {
    (void)connection, (void)context;
}

static natsStatus set_servers(natsOptions *options, const char *list) {
    SettingText urls;
    snprintf(urls, sizeof urls, "%s", list);
    const char *servers[MOST_SERVERS];
    int count = 0;
    for (char *rest, *url = strtok_r(urls, ", ", &rest); url && count < MOST_SERVERS;
         url = strtok_r(NULL, ", ", &rest)) {
        servers[count++] = url;
    }
    return natsOptions_SetServers(options, servers, count);
}

static natsStatus set_options(natsOptions *options, const Settings *settings) {
    const bool secure = settings->nats_ca[0] || settings->nats_cert[0] || strstr(settings->nats, "tls://");
    natsStatus status = NATS_OK;
    (void)((status = set_servers(options, settings->nats)) ||
           (status = natsOptions_SetName(options, "facetd")) ||
           (status = natsOptions_SetRetryOnFailedConnect(options, true, note_connection, NULL)) ||
           (status = natsOptions_SetMaxReconnect(options, -1)) ||
           (status = natsOptions_SetReconnectWait(options, RECONNECT_MS)) ||
           (status = natsOptions_SetPingInterval(options, PING_MS)) ||
           (status = natsOptions_SetSendAsap(options, true)) ||
           (status = natsOptions_SetFailRequestsOnDisconnect(options, true)) ||
           (status = natsOptions_SetSecure(options, secure)) ||
           (settings->nats_ca[0] &&
            (status = natsOptions_LoadCATrustedCertificates(options, settings->nats_ca))) ||
           (settings->nats_cert[0] &&
            (status = natsOptions_LoadCertificatesChain(options, settings->nats_cert,
                                                        settings->nats_key[0] ? settings->nats_key
                                                                              : settings->nats_cert))) ||
           (settings->nats_credentials[0] &&
            (status = natsOptions_SetUserCredentialsFromFiles(options, settings->nats_credentials, NULL))));
    return status;
}

static natsStatus connect_and_listen(Bus *bus, const Settings *settings, const char *subject) {
    natsOptions *options = NULL;
    natsStatus status = natsOptions_Create(&options);
    status = status ? status : set_options(options, settings);
    status = status ? status : natsConnection_Connect(&bus->connection, options);
    natsOptions_Destroy(options);
    status = status && status != NATS_NOT_YET_CONNECTED
                 ? status
                 : natsConnection_Subscribe(&bus->subscription, bus->connection, subject, hear, bus);
    return status ? status : natsSubscription_SetOnCompleteCB(bus->subscription, note_silence, bus);
}

Bus *bus_open(const Settings *settings, const char *subject, BusListener *listener, void *context,
              Error *error) {
    Bus *bus = calloc(1, sizeof *bus);
    if (!bus) {
        error_set(error, ERROR_BUSY, "out of host memory");
        return NULL;
    }
    bus->listener = listener;
    bus->context = context;
    sem_init(&bus->silenced, 0, 0);
    const natsStatus status = connect_and_listen(bus, settings, subject);
    if (status != NATS_OK) {
        error_set(error, ERROR_INVALID, "the nats settings cannot be used: %s",
                  nats_GetLastError(NULL) ? nats_GetLastError(NULL) : natsStatus_GetText(status));
        bus_close(bus);
        return NULL;
    }
    return bus;
}

void bus_close(Bus *bus) {
    if (!bus) {
        return;
    }
    natsConnection_Destroy(bus->connection);
    if (bus->subscription) {
        sem_wait(&bus->silenced);
        natsSubscription_Destroy(bus->subscription);
    }
    nats_CloseAndWait(ANSWER_MS);
    free(bus);
}

uint64_t bus_connection(Bus *bus) {
    natsStatistics *statistics = NULL;
    uint64_t reconnections = 0;
    if (natsStatistics_Create(&statistics) == NATS_OK &&
        natsConnection_GetStats(bus->connection, statistics) == NATS_OK) {
        natsStatistics_GetCounts(statistics, NULL, NULL, NULL, NULL, &reconnections);
    }
    natsStatistics_Destroy(statistics);
    return reconnections;
}

// While it is not connected the library would keep messages for later, when they are no longer true.
static bool is_connected(Bus *bus, Error *error) {
    const char *last = "";
    if (natsConnection_Status(bus->connection) == NATS_CONN_STATUS_CONNECTED) {
        return true;
    }
    natsConnection_GetLastError(bus->connection, &last);
    return FAIL(error, ERROR_NOT_READY, "NATS is out of reach: %.200s", *last ? last : "not connected");
}

void bus_tell(Bus *bus, const char *subject, const char *text) {
    if (is_connected(bus, &(Error){0})) {
        natsConnection_PublishString(bus->connection, subject, text);
    }
}

static bool read_answer(const natsMsg *reply, Pool *pool, BusAnswer *answer, Error *error) {
    answer->body = json_read(bytes_of_message(reply), pool, error);
    if (json_is_true(json_object_get(answer->body, "duplicate"))) {
        answer->refusal = JETSTREAM_WRONG_SEQUENCE;
        return FAIL(error, ERROR_NOT_READY, "JetStream: another write came first");
    }
    const json_t *refusal = json_object_get(answer->body, "error");
    const char *why = json_string_value(json_object_get(refusal, "description"));
    answer->refusal = (int)json_integer_value(json_object_get(refusal, "err_code"));
    if (answer->refusal == JETSTREAM_DUPLICATE_IN_FLIGHT || answer->refusal == JETSTREAM_SEQUENCE_IN_FLIGHT) {
        answer->refusal = JETSTREAM_WRONG_SEQUENCE;
    }
    return (answer->body && !refusal) ||
           FAIL(error, ERROR_NOT_READY, "JetStream: %s", why ? why : "its answer cannot be read");
}

// A cluster of nats-server 2.9 compares a sequence number before the messages that are in flight have landed,
// so two writes can both replace one message. Giving them one id makes the second a duplicate, which is found
// as it lands. An id whose message was lost in an election stays taken for two minutes, so each round has its
// own.
static bool expect(natsMsg *question, const char *subject, int64_t sequence, int round, Error *error) {
    char number[24], id[SUBJECT_SIZE];
    snprintf(number, sizeof number, "%" PRId64, sequence);
    snprintf(id, sizeof id, "%s:%s%s", subject, number, round ? fleet_text(":%d", round).text : "");
    return check(natsMsgHeader_Set(question, "Nats-Expected-Last-Subject-Sequence", number), error) &&
           (sequence == 0 || check(natsMsgHeader_Set(question, "Nats-Msg-Id", id), error));
}

bool bus_replace(Bus *bus, const char *subject, const char *text, int64_t expected, int round, Pool *pool,
                 BusAnswer *answer, Error *error) {
    *answer = (BusAnswer){0};
    natsMsg *question = NULL, *reply = NULL;
    const bool ok = is_connected(bus, error) &&
                    check(natsMsg_Create(&question, subject, NULL, text, (int)strlen(text)), error) &&
                    (expected < 0 || expect(question, subject, expected, round, error)) &&
                    check(natsConnection_RequestMsg(&reply, bus->connection, question, ANSWER_MS), error) &&
                    read_answer(reply, pool, answer, error);
    natsMsg_Destroy(question);
    natsMsg_Destroy(reply);
    return ok;
}

bool bus_ask(Bus *bus, const char *subject, const char *text, Pool *pool, BusAnswer *answer, Error *error) {
    return bus_replace(bus, subject, text, -1, 0, pool, answer, error);
}

bool bus_call(Bus *bus, const char *verb, const char *name, json_t *question, Pool *pool, BusAnswer *answer,
              Error *error) {
    *answer = (BusAnswer){0};
    char subject[SUBJECT_SIZE];
    snprintf(subject, sizeof subject, "$JS.API.%s.%s", verb, name);
    const char *text = !question                          ? ""
                       : json_keep(pool, question, error) ? json_text(question, pool, error)
                                                          : NULL;
    return text && bus_ask(bus, subject, text, pool, answer, error);
}

bool bus_pull(Bus *bus, const char *consumer, Pool *pool, Delivery *delivery, Error *error) {
    *delivery = (Delivery){0};
    char subject[SUBJECT_SIZE];
    snprintf(subject, sizeof subject, "$JS.API.CONSUMER.MSG.NEXT.%s", consumer);
    natsInbox *inbox = NULL;
    natsSubscription *answers = NULL;
    natsMsg *message = NULL;
    const bool ok = is_connected(bus, error) && check(natsInbox_Create(&inbox), error) &&
                    check(natsConnection_SubscribeSync(&answers, bus->connection, inbox), error) &&
                    check(natsConnection_PublishRequestString(bus->connection, subject, inbox,
                                                              "{\"batch\":1,\"no_wait\":true}"),
                          error) &&
                    check(natsSubscription_NextMsg(&message, answers, ANSWER_MS), error);
    // "No messages" is a status, which has no subject to answer to.
    if (ok && natsMsg_GetReply(message)) {
        snprintf(delivery->receipt, sizeof delivery->receipt, "%s", natsMsg_GetReply(message));
        delivery->body = json_read(bytes_of_message(message), pool, &(Error){0});
    }
    natsMsg_Destroy(message);
    natsSubscription_Destroy(answers);
    natsInbox_Destroy(inbox);
    return ok;
}
