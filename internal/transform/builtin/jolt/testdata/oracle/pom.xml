<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- Only for its class path: the interop tests run Oracle.java from source. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.github.leatstream</groupId>
  <artifactId>jolt-oracle</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>com.bazaarvoice.jolt</groupId>
      <artifactId>jolt-core</artifactId>
      <version>0.1.8</version>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <version>2.17.2</version>
    </dependency>
  </dependencies>
</project>
