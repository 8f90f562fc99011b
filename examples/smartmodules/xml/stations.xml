<ArrayOfBikePointOccupancy>
  <BikePointOccupancy>
    <BikesCount>7</BikesCount>
    <EBikesCount>2</EBikesCount>
    <EmptyDocks>11</EmptyDocks>
    <Id>Station_1</Id>
    <Name>Mill Lane, Weirside</Name>
    <StandardBikesCount>5</StandardBikesCount>
    <TotalDocks>18</TotalDocks>
  </BikePointOccupancy>
  <BikePointOccupancy>
    <BikesCount>0</BikesCount>
    <EBikesCount>0</EBikesCount>
    <EmptyDocks>24</EmptyDocks>
    <Id>Station_2</Id>
    <Name>Sluice &amp; Wheel Yard, Old Town</Name>
    <StandardBikesCount>0</StandardBikesCount>
    <TotalDocks>24</TotalDocks>
  </BikePointOccupancy>
  <BikePointOccupancy>
    <BikesCount>15</BikesCount>
    <EBikesCount>4</EBikesCount>
    <EmptyDocks>1</EmptyDocks>
    <Id>Station_3</Id>
    <Name>Tailrace Bridge, Lower Meadow</Name>
    <StandardBikesCount>11</StandardBikesCount>
    <TotalDocks>16</TotalDocks>
  </BikePointOccupancy>
</ArrayOfBikePointOccupancy>
