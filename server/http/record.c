// What is kept of an exchange: its id, its line in the log, and its share of the metrics.
#include <ctype.h>
#include <inttypes.h>

#include "kernels/base/clock.h"
#include "protocol/results/problem.h"
#include "server/base/log.h"
#include "server/http/exchange.h"
#include "server/metrics/metrics.h"

static bool is_plain_id(const char *id) {
    size_t length = 0;
    while (isalnum((unsigned char)id[length]) || (id[length] && strchr("-_.:", id[length]))) {
        length++;
    }
    return length > 0 && length <= LONGEST_REQUEST_ID && id[length] == '\0';
}

void exchange_name(Exchange *exchange) {
    const char *chosen = exchange_header(exchange, "X-Request-Id");
    if (chosen && is_plain_id(chosen)) {
        memcpy(exchange->id, chosen, strlen(chosen) + 1);
    } else {
        snprintf(exchange->id, sizeof exchange->id, "%08" PRIx32 "-%" PRIu64, exchange->http->id_prefix,
                 ++exchange->http->ids);
    }
}

void exchange_record(const Exchange *exchange, bool completed) {
    const Service *service = exchange->http->service;
    const double seconds = clock_now() - exchange->opened;
    if (exchange->status) {
        metrics_note_reply(service->metrics, exchange->request.route, exchange->status, seconds,
                           exchange->bytes_in, exchange->bytes_out);
    }
    const char *trouble = exchange->problem ? problem_name(exchange->problem)
                          : completed       ? NULL
                                            : "cut_short";
    const uint64_t logged = service->settings->log_requests;
    if (logged == LOG_NO_REQUESTS || (logged == LOG_FAILED_REQUESTS && !trouble)) {
        return;
    }
    // Whole numbers print several times faster. The client's own text comes last, where it can forge no
    // field.
    const uint64_t microseconds = (uint64_t)(seconds * 1e6);
    log_line(LOG_LEVEL_INFO,
             "request id=%s client=%s%s%s status=%u%s%s ms=%" PRIu64 ".%03" PRIu64 " in=%" PRIu64
             " out=%" PRIu64 " %.16s %.*s",
             exchange->method ? exchange->id : "-", exchange->connection->client,
             exchange->grant.name[0] ? " token=" : "", exchange->grant.name, exchange->status,
             trouble ? " error=" : "", trouble ? trouble : "", microseconds / 1000, microseconds % 1000,
             exchange->bytes_in, exchange->bytes_out, exchange->method ? exchange->method : "-",
             (int)min_u64(signed_link_public_length(exchange->target), 400), exchange->target);
}
