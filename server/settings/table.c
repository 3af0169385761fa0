#include "server/base/log.h"
#include "server/settings/settings.h"

#define ROW(key, member, kind) .name = (key), .offset = offsetof(Settings, member), .type = SETTING_##kind
#define LIMIT(key, member, kind) ROW(key, member, kind), .is_limit = true

static const char *const TRUTHS[] = {"false", "true", NULL};
static const char *const POOL_USES[] = {"auto", "off", NULL};
static const char *const LOGGED_REQUESTS[] = {"all", "failed", "none", NULL};

const Setting SETTINGS[] = {
    {ROW("listen", listen, TEXT),
     .help =
         "HOST:PORT or unix:PATH, or several with commas. An IPv6 host goes in brackets, and port 0 takes "
         "any free one. Sockets that systemd hands over are used in their place."},
    {ROW("state-dir", state_dir, TEXT), .help = "Where meshes, arrays, scenes and jobs are kept. Empty for "
                                                "systemd's $STATE_DIRECTORY, or else ~/.local/state/facetd."},
    {ROW("device", device, TEXT),
     .help = "auto (the fastest GPU, or the CPU if there is none), cpu, all, or GPU numbers with commas."},
    {ROW("log-level", log_level, CHOICE), .choices = LOG_LEVEL_NAMES,
     .help = "error, warning, info or debug."},
    {ROW("log-requests", log_requests, CHOICE), .choices = LOGGED_REQUESTS,
     .help = "Which requests get a line, at level info: all, failed or none."},

    {ROW("token-file", token_file, TEXT),
     .help = "A file with a line for each bearer token: TOKEN [read|run|admin] [name=NAME] [max-priority=N]. "
             "SIGHUP reads it again. "
             "Without one, every client is an admin."},
    {ROW("link-key-file", link_key_file, TEXT),
     .help =
         "A file with the secret that signs links. Changing it revokes them all, and SIGHUP reads it again. "
         "Empty for link-key in state-dir, or in a fleet's shared-dir, which is made if it is missing."},
    {ROW("allow-anonymous", allow_anonymous, CHOICE), .choices = TRUTHS,
     .help = "true to listen beyond loopback with no token-file."},
    {ROW("allowed-hosts", allowed_hosts, TEXT),
     .help = "Names by which clients may call the daemon, with commas, or *. Addresses and localhost always "
             "pass, and so does any name if this is empty and there is a token-file."},
    {ROW("allowed-origins", allowed_origins, TEXT),
     .help = "Other sites whose pages may call the daemon or show its pictures, such as https://example.com, "
             "with commas, or *."},
    {ROW("tls-cert", tls_cert, TEXT),
     .help = "A PEM certificate chain. With tls-key, the daemon speaks only HTTPS. SIGHUP reads both again."},
    {ROW("tls-key", tls_key, TEXT), .help = "Its PEM private key."},

    {ROW("workers", workers, COUNT), .lowest = 1, .highest = 64,
     .help = "Jobs that run at once on each device."},
    {ROW("cpu-threads", cpu_threads, COUNT), .highest = 1024,
     .help = "Threads of the CPU device; 0 for one on each core."},
    {ROW("host-threads", host_threads, COUNT), .highest = 1024,
     .help = "Threads that read large inputs and write large results; as many again serve small ones, and "
             "polls. 0 to follow the cores."},
    {ROW("spare-threads", spare_threads, COUNT), .highest = 1024,
     .help = "Further workers on each device (at most 12 on a GPU), and further host threads of each kind, "
             "that let short jobs by while all others are held up by long ones."},
    {ROW("http-threads", http_threads, COUNT), .highest = 256,
     .help = "Threads that serve sockets; 0 to follow the cores."},

    {LIMIT("max-connections", max_connections, COUNT), .lowest = 8, .highest = 1000000,
     .help = "Open connections. Past this, idle and slow ones are closed to make room; if there are none, "
             "new ones get a 429."},
    {ROW("idle-timeout", idle_timeout, SECONDS), .lowest = 1, .highest = 86400,
     .help = "A connection is closed if it is silent for this long, takes this long over a request's "
             "headers, or falls this far behind min-rate."},
    {ROW("min-rate", min_rate, BYTES), .lowest = 1,
     .help = "Bytes a second at which a body must be sent, and a reply read."},
    {LIMIT("max-queue", max_queue, COUNT), .lowest = 1, .help = "Requests that wait or run. More get a 429."},
    {LIMIT("job-timeout", job_timeout, SECONDS), .lowest = 1,
     .help = "The deadline of a synchronous job that gives no `timeout`."},
    {ROW("hang-timeout", hang_timeout, SECONDS), .lowest = 1,
     .help = "A GPU that spends this long on one slice of a job is taken for hung, and the daemon exits to "
             "be restarted. The CPU gets ten times as long."},
    {ROW("drain-timeout", drain_timeout, SECONDS), .help = "How long running jobs may go on after SIGTERM."},

    {LIMIT("host-memory", host_memory, BYTES),
     .help = "Budget for requests, results and cached meshes; 0 for half of the machine's."},
    {ROW("picture-cache", picture_cache, BYTES),
     .help =
         "For finished pictures that were asked for by GET; 0 for none. It is part of host-memory, and at "
         "most a quarter of it."},
    {ROW("device-memory", device_memory, BYTES), .help = "Budget on each device; 0 for 90% of what is free "
                                                         "on a GPU, or a third of the machine's on the CPU."},
    {LIMIT("segment-memory", segment_memory, BYTES),
     .help = "How much of host-memory, and of each GPU's budget, may be shared with clients on a Unix "
             "socket; 0 for "
             "a quarter of host-memory. One process may have half of it, and a GPU gives at most a quarter "
             "of its own."},
    {ROW("memory-pools", memory_pools, CHOICE), .choices = POOL_USES,
     .help = "auto to take a GPU's memory from CUDA's pools where it has them, or off to do without."},
    {LIMIT("store-quota", store_quota, BYTES),
     .help = "Disk for meshes, arrays, scenes, jobs and the long answers that are spooled; 0 for no quota."},
    {LIMIT("max-async-jobs", max_async_jobs, COUNT), .lowest = 1,
     .help = "Asynchronous jobs that wait or run. More get a 429."},
    {LIMIT("result-ttl", result_ttl, SECONDS), .lowest = 1,
     .help = "How long an asynchronous job is kept after it ends."},
    {LIMIT("max-sessions", max_sessions, COUNT), .lowest = 1, .highest = 65536,
     .help = "Worlds and canvases."},
    {ROW("session-memory", session_memory, BYTES),
     .help = "What worlds and canvases may hold on each device; 0 for half of its budget."},
    {LIMIT("session-ttl", session_ttl, SECONDS), .lowest = 1,
     .help = "A world or canvas that is idle for this long is dropped."},

    {LIMIT("max-upload", limits.max_upload, BYTES), .lowest = 1,
     .help = "A request's body, also after unpacking."},
    {LIMIT("max-json", limits.max_json, BYTES), .lowest = 1, .help = "JSON in a request."},
    {LIMIT("max-json-values", limits.max_json_values, COUNT), .lowest = 1,
     .help = "Numbers in a JSON result. Larger results need format=npz."},
    {LIMIT("max-image-side", limits.max_image_side, COUNT), .lowest = 1, .highest = 16384,
     .help = "Pixels along a side of a picture."},
    {LIMIT("max-frames", limits.max_frames, COUNT), .lowest = 1, .highest = 65535,
     .help = "Frames or cameras of a render."},
    {LIMIT("max-triangles", limits.max_triangles, COUNT), .lowest = 1, .highest = 700000000,
     .help = "Triangles of a mesh that is read or made."},
    {LIMIT("max-instances", limits.max_instances, COUNT), .lowest = 1, .highest = 100000000,
     .help = "Instances in a scene or a job."},
    {LIMIT("max-pairs", limits.max_pairs, COUNT), .lowest = 1, .highest = 1000000000,
     .help = "Pairs from a broadphase or a collision."},
    {LIMIT("max-work", limits.max_work, COUNT), .lowest = 1,
     .help = "Candidates that the worst rays, points or boxes of one slice of a job may look at. Ordinary "
             "ones do not count; it stops degenerate input."},
    {LIMIT("import-memory", limits.import_memory, BYTES), .lowest = 1,
     .help = "For the process that reads glTF, FBX and Collada."},
    {LIMIT("import-timeout", limits.import_timeout, SECONDS), .lowest = 1, .highest = 86400,
     .help = "For the same process."},

    {ROW("nats", nats, TEXT), .help = "Makes this a node of a fleet: URLs of NATS servers, with commas. One "
                                      "may have user:password@ or token@."},
    {ROW("shared-dir", shared_dir, TEXT),
     .help = "A directory that all the fleet's nodes see. It must exist."},
    {ROW("fleet", fleet, TEXT),
     .help = "The fleet's name, which starts those of its NATS streams and subjects."},
    {ROW("nats-credentials", nats_credentials, TEXT), .help = "A NATS .creds file."},
    {ROW("nats-ca", nats_ca, TEXT),
     .help = "PEM file of the authorities that NATS's certificate may come from. It turns TLS on."},
    {ROW("nats-cert", nats_cert, TEXT), .help = "PEM file of this node's certificate, if NATS asks for one."},
    {ROW("nats-key", nats_key, TEXT), .help = "PEM file of its key."},
    {ROW("job-lease", job_lease, SECONDS), .lowest = 1, .highest = 86400,
     .help = "A node that is silent for this long loses its jobs to others. The first node's value holds for "
             "the fleet."},
    {ROW("fleet-grace", fleet_grace, SECONDS), .lowest = 2,
     .help = "How long the files and tombstones of what was deleted stay. Give all nodes the same."},
    {0},
};

void settings_default(Settings *settings) {
    *settings = (Settings){
        .listen = "127.0.0.1:8470",
        .device = "auto",
        .log_level = LOG_LEVEL_INFO,
        .workers = 4,
        .spare_threads = 32,
        .max_connections = 8192,
        .idle_timeout = 60,
        .min_rate = 4 << 10,
        .max_queue = 1024,
        .job_timeout = 600,
        .hang_timeout = 120,
        .drain_timeout = 30,
        .picture_cache = 256 << 20,
        .store_quota = 100ULL << 30,
        .max_async_jobs = 100000,
        .result_ttl = 86400,
        .max_sessions = 256,
        .session_ttl = 600,
        .limits = DEFAULT_LIMITS,
        .fleet = "facetd",
        .job_lease = 15,
        .fleet_grace = 3600,
    };
}
