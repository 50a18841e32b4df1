<?xml version="1.0" encoding="UTF-8"?>
<BIF VERSION="0.3">
<NETWORK>
<NAME>unknown</NAME>
<VARIABLE TYPE="nature">
  <NAME>wind speed</NAME>
  <OUTCOME>&lt;5</OUTCOME>
  <OUTCOME>5..7.5</OUTCOME>
  <OUTCOME>&gt;=7.5</OUTCOME>
</VARIABLE>
<VARIABLE TYPE="nature">
  <NAME>tide</NAME>
  <OUTCOME>NA</OUTCOME>
  <OUTCOME>high, "é"</OUTCOME>
</VARIABLE>
<VARIABLE TYPE="nature">
  <NAME>=flag</NAME>
  <OUTCOME>down</OUTCOME>
  <OUTCOME>=up</OUTCOME>
</VARIABLE>
<DEFINITION>
  <FOR>wind speed</FOR>
  <TABLE>
    0.5 0.375 0.125
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>tide</FOR>
  <TABLE>
    0.25 0.75
  </TABLE>
</DEFINITION>
<DEFINITION>
  <FOR>=flag</FOR>
  <GIVEN>wind speed</GIVEN>
  <GIVEN>tide</GIVEN>
  <TABLE>
    1 0
    0.7 0.3
    0.9 0.1
    0.6 0.4
    0.8 0.2
    1e-30 1
  </TABLE>
</DEFINITION>
</NETWORK>
</BIF>
