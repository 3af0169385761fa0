$(call objects,server/service/service.c): server/service/hashes.txt
