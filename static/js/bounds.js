export const toLatLngs = ([west, south, east, north]) => L.latLngBounds([south, west], [north, east]);
