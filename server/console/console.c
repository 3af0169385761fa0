// GET /: the console. Its three files are built into the program, and are sent as one page.
#include "server/base/embed.h"
#include "server/request/request.h"

EMBED(console_html, "server/console/console.html");
EMBED(console_css, "server/console/console.css");
EMBED(console_js, "server/console/console.js");

// The page can load nothing from elsewhere, and no other page can frame it.
static const char POLICY[] =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src blob: data:; connect-src 'self'; form-action 'none'; frame-ancestors 'none'";

// Writes the page up to the mark, and `content` in its place. Returns the rest.
static const char *splice(Output *output, const char *page, const char *mark, const char *content) {
    const char *at = strstr(page, mark);
    output_lend(output, page, (size_t)(at - page));
    output_lend(output, content, strlen(content));
    return at + strlen(mark);
}

static bool serve_page(Request *request, Error *error) {
    Reply *reply = &request->reply;
    const char *rest = splice(&reply->body, console_html, "/* console.css */", console_css);
    output_text(&reply->body, splice(&reply->body, rest, "/* console.js */", console_js));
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
