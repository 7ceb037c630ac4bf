<sdds>
  <node name="radar-1"/>
  <domain id="20">
    <publisher>
      <topic name="tracks" reliable="true" priority="5"/>
      <topic name="sweep" reliable="false"/>
    </publisher>
    <subscriber>
      <topic name="commands" reliable="true"/>
    </subscriber>
  </domain>
</sdds>
