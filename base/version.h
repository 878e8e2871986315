// The release that this binary was built from.
#pragma once

namespace vpa {

// The contents of the file VERSION.
extern const char* const kVersion;

}  // namespace vpa
