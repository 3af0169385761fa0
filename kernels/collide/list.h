#pragma once

#include "kernels/collide/witness.h"
#include "kernels/device/kernel.h"

KERNEL(open_pairings, Descent)
KERNEL(collide_leaves, Descent)
KERNEL(keep_witness_leaves, Descent)
KERNEL(mark_contacts, ContactListing)
KERNEL(list_contacts, ContactListing)
