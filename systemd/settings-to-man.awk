# Turns the output of `facetd default-config` into the man page's list of settings.
{ gsub(/-/, "\\-") }
/^$/ { help = "" }
/^# / { help = help "\\&" substr($0, 3) "\n" }
/^#[a-z]/ { printf ".TP\n.B %s\n%s", substr($0, 2), help }
