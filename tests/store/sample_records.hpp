#pragma once

#include <string_view>

// The two records of one refund by the example shop, with their evidence before it is sealed.
namespace wg::store::sample {

constexpr std::string_view kDecision =
    R"~({"agent":"support-agent","capability":"propose_refund","deadline":"2027-01-04T20:34:26)~"
    R"~(.442441Z","evidence":"baee4b67e42ea90381957c10f6548ce3f44ceb73ebf395fbe0352c5fae8b183e)~"
    R"~(","index":6003,"key":"JmEbfY2AZ2IKO8tWCFcpqTmhUxWVW_W4haO0xnqfacc","outcome":"execute")~"
    R"~(,"policy":"shop@1","prev":"d082d2ad6d2cc2cd5d9aba1038bb0b4e7837078bba11815e799d83140ca)~"
    R"~(64f40","public":{"amount":44.35,"currency":"EUR"},"reasons":[{"code":"rule","rule":"sm)~"
    R"~(all"}],"request":"req_534d46fea33587bd3ea7302272af62f0","sealed":"JA-uLAPMcG0pF0sPRnZ2)~"
    R"~(W8u4euyQANaAKmZcFNyVIisCnEKg9yVhI2l_FDHYpSUqpS_A-PYQMstzbwrv0Q4FzhNXdNzBQwK4KCERTh4PAa)~"
    R"~(e73_5pF7WMlcDw81z69D_jE-amP8lKLVhAOfofe-aDyNA1Ghr2VhpphXdXBd4vqckzKSt1C3tbwhgDCru-goI1)~"
    R"~(Nk2d8-gjWsHdR-8xzPm7A7cWPLlSPyRc9Ay3g5u6qJu2p3Q0rdY4TQTEF5bxfcnjXBSACU7zlHNnijqcq2Auwz)~"
    R"~(5KvMo","state":"running","time":"2027-01-04T20:29:26.442441Z","type":"decision"})~";
constexpr std::string_view kDecisionEvidence =
    R"~({"envelope":"eyJhbGciOiJFUzI1NiIsImtpZCI6IkptRWJmWTJBWjJJS084dFdDRmNwcVRtaFV4V1ZXX1c0a)~"
    R"~(GFPMHhucWZhY2MiLCJ0eXAiOiJ3cml0Z2F0ZS1yZXF1ZXN0K2p3dCJ9.eyJhcmdzIjp7ImFtb3VudCI6NDQuMz)~"
    R"~(UsImN1cnJlbmN5IjoiRVVSIiwib3JkZXJfaWQiOiJvcmRfMzAwMCIsInJlYXNvbiI6IlRoZSBwYXJjZWwgYXJy)~"
    R"~(aXZlZCB3aXRoIGEgY3J1c2hlZCBjb3JuZXIgYW5kIHRoZSBjdSJ9LCJhdWQiOiJzaG9wLWFwaSIsImNhcGFiaW)~"
    R"~(xpdHkiOiJwcm9wb3NlX3JlZnVuZCIsImV4cCI6MTc5OTA5NDYyNiwiaWF0IjoxNzk5MDk0NTY2LCJpc3MiOiJz)~"
    R"~(dXBwb3J0LWFnZW50IiwianRpIjoiMjdlMDAxN2QtMDAwMDAwMDAwYmI3IiwicG9saWN5Ijoic2hvcEAxIiwicm)~"
    R"~(Vzb3VyY2UiOiJvcmRlcnMvb3JkXzMwMDAiLCJzdWIiOiJ1LTg0In0.phG1fXCTy52PCLej6svqHqAUnnJXDfT9)~"
    R"~(7vf4S7Ktcw5JIk_k-4lTrT_FqZRkXiSsqcz7fZqLnDWfjJEnfcjmCA","facts":{"order":{"country":"F)~"
    R"~(R","currency":"EUR","customer":"c-2999","paid":300.15,"refunded":0,"status":"paid"}},")~"
    R"~(intent":"2e593882b3682bcda33d35e08b24a2e23f3ad9ffe3043c9b50015b347673499d","now":"2027)~"
    R"~(-01-04T20:29:26.442342Z","revision":0,"salt":"_jCnlHiCceQzMzO33oxTZg","subject":"c-299)~"
    R"~(9","totals":{"agent-day":75009.51,"agent-rate":2999,"customer-month":0,"order-ceiling")~"
    R"~(:0,"order-large":0,"order-paid":0},"user":{"id":"u-84","roles":["support"]}})~";
constexpr std::string_view kResult =
    R"~({"after":6003,"agent":"support-agent","capability":"propose_refund","evidence":"15faa1)~"
    R"~(2a54f11d8fc9850b535061c2e2ccbeca79d05f8497f58b09f56b54fae7","executor_key":"mJvF2Dit4f)~"
    R"~(ek2944XMhVpYUak1vt8wDZSJYBQ5RqeLQ","index":6004,"prev":"ea32f1ab51d1d688947ecef3666bde)~"
    R"~(68fbb3403f6a430343601214bd0575dcca","request":"req_534d46fea33587bd3ea7302272af62f0",")~"
    R"~(state":"done","time":"2027-01-04T20:29:26.443052Z","type":"result"})~";
constexpr std::string_view kResultEvidence =
    R"~({"receipt":"eyJhbGciOiJFUzI1NiIsImtpZCI6Im1KdkYyRGl0NGZlazI5NDRYTWhWcFlVYWsxdnQ4d0RaU0)~"
    R"~(pZQlE1UnFlTFEiLCJ0eXAiOiJ3cml0Z2F0ZS1yZWNlaXB0K2p3dCJ9.eyJnYXRlIjoiMjQ0NTBjMTkyN2UxMzI)~"
    R"~(zYzExNGRhNGEzMWI2ZDJkMjciLCJpYXQiOjE3OTkwOTQ1NjYsImludGVudCI6IjJlNTkzODgyYjM2ODJiY2RhM)~"
    R"~(zNkMzVlMDhiMjRhMmUyM2YzYWQ5ZmZlMzA0M2M5YjUwMDE1YjM0NzY3MzQ5OWQiLCJpc3MiOiJob3N0IiwicG9)~"
    R"~(saWN5Ijoic2hvcEAxIiwicmVxdWVzdCI6InJlcV81MzRkNDZmZWEzMzU4N2JkM2VhNzMwMjI3MmFmNjJmMCIsI)~"
    R"~(nJlc3VsdCI6IjA2Y2MyM2EwNWIxM2Q5ZjUxZjFmNjg5Y2VjOWI5MDQ0ZmE2YzdiMmQwOTUwNjY0OGU3NDAxNzd)~"
    R"~(mMjRjZjZkN2YiLCJzdGF0ZSI6ImRvbmUifQ.cTp7KrEXQxabsxvdZVqQ1yz1nqNZr5rAu7P3aNOBQSVijOprda)~"
    R"~(QB7LkmYFZoQur9PuksoczImXVjoJ3XzA4K9Q","result":{"refund":"re_2999"},"salt":"ne1blhX6Zz)~"
    R"~(Iv3xfoP8Vrsw"})~";

}  // namespace wg::store::sample
