// A cubin is an ELF file, whose section `.nv.info` holds facts about its functions.

#include "Sass.h"

#include <cstring>
#include <elf.h>

namespace nereid::timing {
namespace {

constexpr uint8_t sizedFormat = 4;
constexpr uint8_t registerCountAttribute = 0x2f;

template <typename T>
T readAt(std::string_view cubin, uint64_t offset) {
  if (offset > cubin.size() || cubin.size() - offset < sizeof(T))
    throw NotModelled("its cubin is damaged");
  T value;
  std::memcpy(&value, cubin.data() + offset, sizeof(T));
  return value;
}

} // namespace

unsigned readRegisterCount(std::string_view cubin, std::string_view entry) {
  auto header = readAt<Elf64_Ehdr>(cubin, 0);
  auto sectionAt = [&](unsigned index) {
    return readAt<Elf64_Shdr>(cubin, header.e_shoff + uint64_t{index} * header.e_shentsize);
  };
  auto findSection = [&](const std::string &name) {
    uint64_t names = sectionAt(header.e_shstrndx).sh_offset;
    for (unsigned index = 0; index < header.e_shnum; ++index)
      if (Elf64_Shdr section = sectionAt(index);
          cubin.substr(std::min<uint64_t>(names + section.sh_name, cubin.size()))
              .starts_with(name + '\0'))
        return section;
    throw NotModelled("its cubin has no section " + name);
  };
  uint32_t symbol = findSection(".text." + std::string(entry)).sh_info & 0xffffff;
  Elf64_Shdr facts = findSection(".nv.info");
  for (uint64_t at = facts.sh_offset; at < facts.sh_offset + facts.sh_size; at += 4) {
    if (readAt<uint8_t>(cubin, at) != sizedFormat)
      continue;
    if (readAt<uint8_t>(cubin, at + 1) == registerCountAttribute &&
        readAt<uint32_t>(cubin, at + 4) == symbol)
      return readAt<uint32_t>(cubin, at + 8);
    at += readAt<uint16_t>(cubin, at + 2);
  }
  throw NotModelled("its cubin does not tell its registers");
}

} // namespace nereid::timing
