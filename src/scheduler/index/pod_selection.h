#pragma once

#include <string>
#include <vector>

#include "model/pod.h"
#include "scheduler/ledger/node_state.h"
#include "scheduler/store/object_store.h"

namespace kerf {

bool selects_pod(const PodAffinityTerm& term, const PodConstraints& pod,
                 const ObjectStore& object_store);

// Whether the pod matches every term. kube-scheduler requires that of one and the same pod for
// required affinity.
bool all_select_pod(const std::vector<PodAffinityTerm>& terms, const PodConstraints& pod,
                    const ObjectStore& object_store);

// Whether one of the required topology spread constraints of `affinity` counts the pod.
bool required_spread_counts(const Affinity& affinity, const PodConstraints& pod,
                            const ObjectStore& object_store);

// Whether the required affinity or spread of `placeholder` counts `pod`, so that placing `pod`
// could violate them.
bool could_violate(const PodConstraints& pod, const PodConstraints& placeholder,
                   const ObjectStore& object_store);

// The namespace under which a SelectorIndex files the term. It is empty unless the term selects
// from exactly one.
std::string only_namespace_of(const PodAffinityTerm& term);

// Whether the pod's required affinity, anti-affinity or spread selects pods by this label.
bool selects_pods_by(const Affinity& affinity, const std::string& label_key);

// Whether the pod has required affinity, anti-affinity or spread.
bool depends_on_other_pods(const PodConstraints& pod);

}  // namespace kerf
