#pragma once

#include "kernels/collide/contacts.h"
#include "kernels/collide/containment.h"
#include "kernels/collide/probes.h"
#include "kernels/device/kernel.h"

KERNEL(pose_bodies, BodyPosing)
KERNEL(pair_with_later_bodies, PairChoosing)
KERNEL(drop_ignored_pairs, PairChoosing)
KERNEL(find_contained, Containing)

KERNEL(start_distances, Sweep)
KERNEL(probe_pairs, Sweep)
KERNEL(sweep_pairs, Sweep)
KERNEL(keep_nearest_pairs, Sweep)

KERNEL(open_pairings, Descent)
KERNEL(collide_leaves, Descent)
KERNEL(keep_witness_leaves, Descent)

KERNEL(rule_out_witnesses, ContactListing)
KERNEL(accept_witnesses, ContactListing)
KERNEL(mark_contacts, ContactListing)
KERNEL(list_contacts, ContactListing)
KERNEL(list_hits, ContactListing)
KERNEL(list_distances, ContactListing)
