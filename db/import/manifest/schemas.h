// The shapes of KernelIndex's v1alpha1 manifests.
#pragma once

#include "db/import/manifest/shape.h"
#include "db/model/record.h"

namespace kerneldb::manifest {

Shape MetadataShape();
Shape SpecShape(Kind kind);

}  // namespace kerneldb::manifest
