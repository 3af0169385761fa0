// GET /: the console. Its files are built into the program, and are sent as one page.
#include "server/base/embed.h"
#include "server/request/request.h"

EMBED(console_html, "server/console/console.html");
EMBED(console_css, "server/console/console.css");
EMBED(base_js, "server/console/base.js");
EMBED(view_js, "server/console/view.js");
EMBED(subject_js, "server/console/subject.js");
EMBED(library_js, "server/console/library.js");
EMBED(status_js, "server/console/status.js");
EMBED(events_js, "server/console/events.js");

// The page can load nothing from elsewhere, and no other page can frame it.
static const char POLICY[] =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src blob: data:; connect-src 'self'; form-action 'none'; frame-ancestors 'none'";

// Writes the page up to the mark, and returns what follows the mark.
static const char *write_up_to(Output *output, const char *page, const char *mark) {
    const char *at = strstr(page, mark);
    output_lend(output, page, (size_t)(at - page));
    return at + strlen(mark);
}

static bool serve_page(Request *request, Error *error) {
    Reply *reply = &request->reply;
    const char *const scripts[] = {base_js, view_js, subject_js, library_js, status_js, events_js};
    const char *rest = write_up_to(&reply->body, console_html, "/* console.css */");
    output_text(&reply->body, console_css);
    rest = write_up_to(&reply->body, rest, "/* scripts */");
    for (size_t script = 0; script < COUNT_OF(scripts); script++) {
        output_text(&reply->body, scripts[script]);
    }
    output_text(&reply->body, rest);
    reply->status = 200;
    reply->media_type = "text/html; charset=utf-8";
    reply_header(reply, "Content-Security-Policy", POLICY);
    reply_header(reply, "Cache-Control", "no-cache");
    return output_ok(&reply->body, error);
}

static const Route ROUTES[] = {
    {"GET", "/", ROLE_ANYONE, "console", "The console",
     "A static page. All that it shows comes from the other routes.", .handle = serve_page, .statuses = {200},
     .media_type = "text/html"},
    {0},
};
REGISTER_ROUTES(ROUTES);
