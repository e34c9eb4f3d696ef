prompt: My parcel is late.
model: [{text: '{"team": "shipping", "summary": "A late parcel."}'}]
