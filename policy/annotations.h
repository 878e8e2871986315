// The snug/ annotations by which a VPA chooses and tunes its policy. See docs/vpa.md.
#pragma once

#include <string_view>

#include "policy/settings.h"

namespace vpa::policy {

// Takes any one of a VPA's annotations; those of others are passed over. A bad one only adds to
// `settings.problems`, up to a few, so the default applies.
void ReadAnnotation(std::string_view key, std::string_view value, Settings& settings);

}  // namespace vpa::policy
