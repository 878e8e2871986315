// The page's style sheets and scripts, embedded by the build.
#pragma once

namespace vpa::report {

extern const char* const kStyle;
extern const char* const kChartLibrary;
extern const char* const kChartLibraryLicence;
extern const char* const kScript;

}  // namespace vpa::report
