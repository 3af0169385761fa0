# The assembler reads these, so the compiler does not list them.
$(call objects,server/console/console.c): $(wildcard $(addprefix server/console/*.,html css js))
