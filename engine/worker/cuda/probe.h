// Finds and measures a GPU for the runner, which links no CUDA library itself.
#pragma once

namespace kerneldb::worker {

// Makes it this thread's device. Throws the reason and the remedy if that cannot be done.
void SelectGpu(int device);

// These print "name=value" lines about the selected device.
void PrintDescription(int device);
void PrintCeilings();

}  // namespace kerneldb::worker
