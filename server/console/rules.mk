# The assembler reads these, so the compiler does not list them.
$(call objects,server/console/console.c): $(addprefix server/console/console.,html css js)
