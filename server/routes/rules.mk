$(call objects,server/routes/openapi.c): protocol/components.json
