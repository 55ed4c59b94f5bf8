// Kubernetes' functions on IP addresses and networks.
#include "cel/address.hpp"
#include "cel/functions/table.hpp"

namespace wg::cel {
namespace {

using Address = Value::Address;
using AddressParser = Value (*)(std::string_view text);

unsigned __int128 first_bits(const Address& address, int count) {
  return count == 0 ? 0 : address.bits >> (128 - count) << (128 - count);
}

// An address is a network of one.
bool covers(const Address& outer, const Address& inner) {
  return outer.width == inner.width && outer.prefix <= inner.prefix &&
         first_bits(outer, outer.prefix) == first_bits(inner, outer.prefix);
}

// Whether an address of this width starts with these 32 bits, under a mask.
bool leads_with(const Address& address, int width, std::uint32_t start, std::uint32_t mask) {
  return address.width == width && (static_cast<std::uint32_t>(address.bits >> 96) & mask) == start;
}

bool is_unspecified(const Address& a) { return a.bits == 0; }
bool is_loopback(const Address& a) {
  return leads_with(a, 32, 0x7f000000, 0xff000000) || a.bits == 1;
}
bool is_link_local_unicast(const Address& a) {
  return leads_with(a, 32, 0xa9fe0000, 0xffff0000) || leads_with(a, 128, 0xfe800000, 0xffc00000);
}
bool is_link_local_multicast(const Address& a) {
  return leads_with(a, 32, 0xe0000000, 0xffffff00) || leads_with(a, 128, 0xff020000, 0xff0f0000);
}

// As in Go, a private address is one too.
bool is_global_unicast(const Address& a) {
  const bool multicast =
      leads_with(a, 32, 0xe0000000, 0xf0000000) || leads_with(a, 128, 0xff000000, 0xff000000);
  const bool broadcast = leads_with(a, 32, 0xffffffff, 0xffffffff);
  return !multicast && !broadcast && !is_unspecified(a) && !is_loopback(a) &&
         !is_link_local_unicast(a);
}

template <bool (*kTest)(const Address&)>
Value test_address(const Call& call) {
  return Value(kTest(call[0].address));
}

// The last argument, which is parsed if it is a string.
template <AddressParser kParse>
Value address_argument(const Call& call) {
  const Value& argument = call.arguments.back();
  if (argument.kind != Kind::string) return argument;
  return call.context.spend(8) ? kParse(argument.text) : out_of_steps();
}

template <AddressParser kParse>
Value is_address(const Call& call) {
  return Value(!address_argument<kParse>(call).failed());
}

template <AddressParser kParse>
Value contains_address(const Call& call) {
  const Value inner = address_argument<kParse>(call);
  return inner.failed() ? inner : Value(covers(call[0].address, inner.address));
}

template <AddressParser kParse>
std::shared_ptr<const void> check_address(std::string_view text, std::string& problem) {
  const Value parsed = kParse(text);
  if (!parsed.failed()) return std::make_shared<Value>(parsed);
  problem = parsed.text;
  return nullptr;
}

Value address_to_string(const Call& call) {
  if (!call.context.spend(16)) return out_of_steps();
  return call.context.keep(Kind::string, address_text(call[0]));
}

Value is_canonical(const Call& call) {
  if (!call.context.spend(16)) return out_of_steps();
  const Value parsed = address_argument<parse_ip>(call);
  return parsed.failed() ? parsed : Value(address_text(parsed) == call[0].text);
}

Value family(const Call& call) { return count_result(call[0].address.width == 32 ? 4 : 6); }
Value prefix_length(const Call& call) { return count_result(call[0].address.prefix); }

Value network_address(const Call& call) {
  const Address& network = call[0].address;
  return {Kind::ip, Address{network.bits, network.width, network.width}};
}

Value masked(const Call& call) {
  const Address& network = call[0].address;
  return {Kind::cidr, Address{first_bits(network, network.prefix), network.width, network.prefix}};
}

}  // namespace

void add_network_functions(std::vector<Function>& table) {
  const Type text = Type::string();
  const Type truth = Type::boolean();
  const Type ip(Kind::ip);
  const Type cidr(Kind::cidr);
  table.insert(
      table.end(),
      {
          {"ip", Style::global, {text}, ip, address_argument<parse_ip>},
          {"isIP", Style::global, {text}, truth, is_address<parse_ip>},
          {"ip.isCanonical", Style::global, {text}, truth, is_canonical},
          {"string", Style::global, {ip}, text, address_to_string},
          {"family", Style::method, {ip}, Type::integer(), family},
          {"isUnspecified", Style::method, {ip}, truth, test_address<is_unspecified>},
          {"isLoopback", Style::method, {ip}, truth, test_address<is_loopback>},
          {"isLinkLocalUnicast", Style::method, {ip}, truth, test_address<is_link_local_unicast>},
          {"isLinkLocalMulticast",
           Style::method,
           {ip},
           truth,
           test_address<is_link_local_multicast>},
          {"isGlobalUnicast", Style::method, {ip}, truth, test_address<is_global_unicast>},
          {"cidr", Style::global, {text}, cidr, address_argument<parse_cidr>},
          {"isCIDR", Style::global, {text}, truth, is_address<parse_cidr>},
          {"string", Style::global, {cidr}, text, address_to_string},
          {"containsIP", Style::method, {cidr, ip}, truth, contains_address<parse_ip>},
          {"containsIP",
           Style::method,
           {cidr, text},
           truth,
           contains_address<parse_ip>,
           check_address<parse_ip>},
          {"containsCIDR", Style::method, {cidr, cidr}, truth, contains_address<parse_cidr>},
          {"containsCIDR",
           Style::method,
           {cidr, text},
           truth,
           contains_address<parse_cidr>,
           check_address<parse_cidr>},
          {"ip", Style::method, {cidr}, ip, network_address},
          {"masked", Style::method, {cidr}, cidr, masked},
          {"prefixLength", Style::method, {cidr}, Type::integer(), prefix_length},
      });
}

}  // namespace wg::cel
