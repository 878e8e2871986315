// Reads what a container's command and environment tell its runtime about the heap.
#pragma once

#include "kube/value.h"
#include "model/size.h"

namespace vpa::recommender {

// Knows the JVM, Go and Node. Where a script decides which of two settings wins, the larger counts.
// What is baked into the image cannot be seen.
model::Heap ReadHeap(kube::Value container);

}  // namespace vpa::recommender
