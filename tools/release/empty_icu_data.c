// An ICU data library with no items, in place of the real one's 32 MB.
//
// libcurl links libpsl, which links ICU, to judge the domains of cookies. Snug never turns
// libcurl's cookie engine on, and itself calls only functions whose tables are compiled into
// libicuuc. Asked for an item, ICU would report it missing.
#include <unicode/udata.h>

const struct {
  uint16_t header_size;
  uint8_t magic[2];
  UDataInfo info;
  uint8_t padding[8];
  uint32_t items;
  uint32_t reserved;
} U_ICUDATA_ENTRY_POINT = {
    .header_size = 32,
    .magic = {0xda, 0x27},
    .info = {.size = sizeof(UDataInfo),
             .sizeofUChar = sizeof(UChar),
             .dataFormat = {'T', 'o', 'C', 'P'},
             .formatVersion = {1}},
};
